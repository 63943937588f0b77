// SPDX-License-Identifier: MIT
pragma solidity ^0.8.20;

/// Logs as WETH9 does: wrapping and unwrapping emit no Transfer.
contract Wrapped {
    event Transfer(address indexed src, address indexed dst, uint256 wad);
    event Deposit(address indexed dst, uint256 wad);
    event Withdrawal(address indexed src, uint256 wad);

    mapping(address => uint256) public balanceOf;

    function deposit() public payable virtual {
        balanceOf[msg.sender] += msg.value;
        emit Deposit(msg.sender, msg.value);
    }

    function withdraw(uint256 amount) public virtual {
        balanceOf[msg.sender] -= amount;
        emit Withdrawal(msg.sender, amount);
        payable(msg.sender).transfer(amount);
    }

    /// With no allowances, others can only move nothing.
    function transferFrom(address from, address to, uint256 amount) public {
        require(from == msg.sender || amount == 0);
        balanceOf[from] -= amount;
        balanceOf[to] += amount;
        emit Transfer(from, to, amount);
    }
}

/// Logs a mint or a burn as well.
contract WrappedWithTransfers is Wrapped {
    function deposit() public payable override {
        super.deposit();
        emit Transfer(address(0), msg.sender, msg.value);
    }

    function withdraw(uint256 amount) public override {
        emit Transfer(msg.sender, address(0), amount);
        super.withdraw(amount);
    }
}
