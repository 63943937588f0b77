pragma solidity ^0.8.24;

import {Token} from "./Token.sol";

/// A constant-product pool of two tokens, with the events of a Uniswap V2 pair. Deposits are gifts.
contract Exchange {
    event Mint(address indexed sender, uint256 amount0, uint256 amount1);
    event Swap(
        address indexed sender,
        uint256 amount0In,
        uint256 amount1In,
        uint256 amount0Out,
        uint256 amount1Out,
        address indexed to
    );
    event Sync(uint112 reserve0, uint112 reserve1);

    Token public immutable token0;
    Token public immutable token1;

    constructor(Token token0_, Token token1_) {
        token0 = token0_;
        token1 = token1_;
    }

    function deposit(uint256 amount0, uint256 amount1) external {
        token0.transferFrom(msg.sender, address(this), amount0);
        token1.transferFrom(msg.sender, address(this), amount1);
        sync();
        emit Mint(msg.sender, amount0, amount1);
    }

    function sell0(uint256 amount) external {
        emit Swap(msg.sender, amount, 0, 0, trade(token0, token1, amount), msg.sender);
    }

    function sell1(uint256 amount) external {
        emit Swap(msg.sender, 0, amount, trade(token1, token0, amount), 0, msg.sender);
    }

    function trade(Token sold, Token bought, uint256 amountIn) private returns (uint256 amountOut) {
        amountOut = (reserve(bought) * amountIn) / (reserve(sold) + amountIn);
        sold.transferFrom(msg.sender, address(this), amountIn);
        bought.transfer(msg.sender, amountOut);
        sync();
    }

    function reserve(Token token) private view returns (uint256) {
        return token.balanceOf(address(this));
    }

    function sync() private {
        emit Sync(uint112(reserve(token0)), uint112(reserve(token1)));
    }
}
