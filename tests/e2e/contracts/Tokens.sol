pragma solidity ^0.8.24;

import {ERC20} from "@openzeppelin/contracts/token/ERC20/ERC20.sol";
import {ERC721} from "@openzeppelin/contracts/token/ERC721/ERC721.sol";
import {ERC721Consecutive} from "@openzeppelin/contracts/token/ERC721/extensions/ERC721Consecutive.sol";
import {ERC1155} from "@openzeppelin/contracts/token/ERC1155/ERC1155.sol";

contract Coin is ERC20 {
    uint8 private immutable places;

    constructor(string memory symbol_, uint8 places_) ERC20(string.concat(symbol_, " Coin"), symbol_) {
        places = places_;
        _mint(msg.sender, 1e30);
    }

    function decimals() public view override returns (uint8) { return places; }
}

contract Rebasing is Coin("UP", 18) {
    uint256 private factor = 1;

    function rebase() external { factor += 1; }
    function balanceOf(address holder) public view override returns (uint256) { return factor * super.balanceOf(holder); }
}

contract Art is ERC721Consecutive {
    constructor() ERC721("Art", "ART") { _mintConsecutive(msg.sender, 5); }
    function move(address to, uint256 id) external { _update(to, id, address(0)); }
    function holderOf(uint256 id) external view returns (address) { return _ownerOf(id); }
}

contract Items is ERC1155("") {
    function move(address from, address to, uint256[] memory ids, uint256[] memory amounts) external { _update(from, to, ids, amounts); }
}

/// Emits a token's Transfer, and answers each function as it is told to. It reverts for the others.
contract Puppet {
    event Transfer(address indexed from, address indexed to, uint256 value);
    mapping(bytes4 => bytes) private answers;

    constructor() { emit Transfer(address(0), msg.sender, 1); }
    /// The selector 0 stands for every function.
    function teach(bytes4 selector, bytes calldata answer) external { answers[selector] = answer; }

    fallback(bytes calldata) external returns (bytes memory answer) {
        answer = answers[msg.sig].length > 0 ? answers[msg.sig] : answers[0];
        require(answer.length > 0, "rate limit exceeded: missing trie node");
        // One byte stands for a function that uses up all the gas.
        if (answer.length == 1) assembly { invalid() }
    }
}

contract Multicall {
    struct Call { address target; bool mayFail; bytes data; }
    struct Result { bool success; bytes data; }

    function aggregate3(Call[] calldata calls) external returns (Result[] memory results) {
        results = new Result[](calls.length);
        for (uint256 i; i < calls.length; i++) (results[i].success, results[i].data) = calls[i].target.call(calls[i].data);
    }
}

contract Echo {
    function echo(int16 a, string calldata b, uint256[] calldata c, bool d, bytes calldata e)
        external pure returns (int16, string memory, uint256[] memory, bool, bytes memory) { return (a, b, c, d, e); }
    function self() external view returns (address) { return address(this); }
    function height() external view returns (uint256) { return block.number; }
    function refuse() external pure returns (uint256) { revert("header not found"); }
    function spin() external pure returns (uint256 word) { assembly { word := mload(0xffffffff) } }
}
