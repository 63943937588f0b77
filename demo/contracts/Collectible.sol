pragma solidity ^0.8.24;

/// The core of an ERC-721. Its Transfer has the same topic as an ERC-20's, but indexes all three parameters.
contract Collectible {
    event Transfer(address indexed from, address indexed to, uint256 indexed tokenId);

    uint256 public totalSupply;
    mapping(uint256 => address) public ownerOf;

    function mint() external {
        ownerOf[++totalSupply] = msg.sender;
        emit Transfer(address(0), msg.sender, totalSupply);
    }

    function transferFrom(address from, address to, uint256 tokenId) external {
        require(msg.sender == from && ownerOf[tokenId] == from, "not the owner");
        ownerOf[tokenId] = to;
        emit Transfer(from, to, tokenId);
    }
}
