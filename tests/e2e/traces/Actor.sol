// SPDX-License-Identifier: MIT
pragma solidity ^0.8.20;

/// Moves ether in every way that the EVM has, as a seed tells it to.
contract Actor {
    event Acted(address indexed by, uint256 seed);

    constructor(bool fails) payable {
        require(!fails, "not born");
    }

    receive() external payable {}

    function act(uint256 seed, address[] memory others, uint256 depth) public payable {
        emit Acted(msg.sender, seed);
        for (uint256 step = 0; step < 3 && depth < 3; step++) {
            seed = uint256(keccak256(abi.encode(seed)));
            address other = others[(seed >> 8) % others.length];
            uint256 amount = (seed >> 16) % 1000;
            bytes memory next = abi.encodeCall(this.act, (seed, others, depth + 1));
            uint256 way = seed % 9;
            bool done;
            if (way == 0) (done,) = other.call{value: amount}("");
            if (way == 1 || way == 2) (done,) = other.call{value: amount}(next);
            if (way == 3) (done,) = other.delegatecall(next);
            if (way == 4) (done,) = other.staticcall(next);
            if (way == 5) (done,) = address(2).call{value: amount % 2}(next);
            if (way == 6) try new Mayfly{value: amount}(payable(other), amount % 3 == 0) {} catch {}
            if (way == 7) try new Mayfly{value: amount, salt: bytes32(seed)}(payable(other), amount % 3 == 0) {} catch {}
            if (way == 8) (done,) = other.call{value: 2 ** 200}("");
        }
        require((seed >> 32) % 5 != 0, "no");
    }
}

contract Mayfly {
    constructor(address payable heir, bool fails) payable {
        require(!fails, "not born");
        selfdestruct(heir);
    }
}
