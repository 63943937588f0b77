pragma solidity ^0.8.24;

import {Token} from "./Token.sol";

/// Trades goods for an ERC-20, holding in escrow what is listed or offered. Its events say as little as they can, and
/// its storage keeps all that an indexer must work out from them.
contract Bazaar {
    enum Status { None, Open, Filled, Canceled, Rejected }

    struct Terms { uint256 good; uint256 price; uint256 quantity; uint64 expiry; }
    struct Deal {
        address maker; address taker; Terms terms; uint256 remaining; Status status;
        uint256 openedAt; uint256 closedAt; uint256 changedIn;
    }
    struct Sale {
        bool ofOffer; uint256 number; address seller; address buyer; uint256 good; uint256 quantity; uint256 total;
        uint256 soldAt; uint256 soldIn;
    }

    /// A listing is one of its seller's slots, which is used again once it is closed.
    event Listed(address indexed seller, uint8 indexed slot, Terms terms, Token money);
    event Repriced(address indexed seller, uint8 indexed slot, uint256 price);
    event Bought(address indexed seller, uint8 indexed slot, address buyer, uint256 quantity);
    event Delisted(address indexed seller, uint8 indexed slot);
    event Offered(uint256 indexed number, address buyer, Terms terms, Token money);
    event OfferMoved(uint256 indexed number, string indexed how, address by, uint256 left);

    Token immutable money;
    mapping(uint256 good => mapping(address => uint256)) public stock;
    mapping(address => Deal[3]) listings;
    Deal[] offers;
    Sale[] sales;

    constructor(Token money_, address[] memory traders) {
        money = money_;
        for (uint256 i; i < 2 * traders.length; i++) stock[i % 2][traders[i / 2]] = 1000;
    }

    function state(address[] calldata sellers) external view returns (Deal[3][] memory held, Deal[] memory, Sale[] memory) {
        held = new Deal[3][](sellers.length);
        for (uint256 i; i < sellers.length; i++) held[i] = listings[sellers[i]];
        return (held, offers, sales);
    }

    /// Makes each call that the state allows.
    function attempt(bytes[] calldata calls) external {
        for (uint256 i; i < calls.length; i++) address(this).delegatecall(calls[i]);
    }

    function list(uint8 slot, Terms calldata terms) external {
        require(listings[msg.sender][slot].status != Status.Open);
        stock[terms.good][msg.sender] -= terms.quantity;
        listings[msg.sender][slot] = opened(terms);
        emit Listed(msg.sender, slot, terms, money);
    }

    function reprice(uint8 slot, uint256 price) external {
        touched(listings[msg.sender][slot]).terms.price = price;
        emit Repriced(msg.sender, slot, price);
    }

    function buy(address seller, uint8 slot, uint256 quantity) external {
        money.transferFrom(msg.sender, seller, fill(listings[seller][slot], false, slot, quantity));
        emit Bought(seller, slot, msg.sender, quantity);
    }

    function delist(uint8 slot) external {
        Deal storage listing = closed(touched(listings[msg.sender][slot]), Status.Canceled);
        stock[listing.terms.good][msg.sender] += listing.remaining;
        emit Delisted(msg.sender, slot);
    }

    function offer(Terms calldata terms) external {
        money.transferFrom(msg.sender, address(this), terms.price * terms.quantity);
        offers.push(opened(terms));
        emit Offered(offers.length - 1, msg.sender, terms, money);
    }

    function accept(uint256 number, uint256 quantity) external {
        stock[offers[number].terms.good][msg.sender] -= quantity;
        money.transfer(msg.sender, fill(offers[number], true, number, quantity));
        emit OfferMoved(number, "accepted", msg.sender, offers[number].remaining);
    }

    function refund(uint256 number) external {
        bool isOwn = offers[number].maker == msg.sender;
        Deal storage deal = closed(touched(offers[number]), isOwn ? Status.Canceled : Status.Rejected);
        money.transfer(deal.maker, deal.terms.price * deal.remaining);
        emit OfferMoved(number, isOwn ? "withdrawn" : "refused", msg.sender, deal.remaining);
    }

    function opened(Terms calldata terms) private view returns (Deal memory) {
        return Deal(msg.sender, address(0), terms, terms.quantity, Status.Open, block.timestamp, 0, block.number);
    }

    function touched(Deal storage deal) private returns (Deal storage) {
        require(deal.status == Status.Open);
        deal.changedIn = block.number;
        return deal;
    }

    function closed(Deal storage deal, Status status) private returns (Deal storage) {
        (deal.status, deal.closedAt) = (status, block.timestamp);
        return deal;
    }

    function fill(Deal storage deal, bool ofOffer, uint256 number, uint256 quantity) private returns (uint256 total) {
        touched(deal).remaining -= quantity;
        deal.taker = msg.sender;
        if (deal.remaining == 0) closed(deal, Status.Filled);
        total = deal.terms.price * quantity;
        Sale storage sale = sales.push();
        (sale.seller, sale.buyer) = ofOffer ? (msg.sender, deal.maker) : (deal.maker, msg.sender);
        (sale.ofOffer, sale.number, sale.good) = (ofOffer, number, deal.terms.good);
        (sale.quantity, sale.total, sale.soldAt, sale.soldIn) = (quantity, total, block.timestamp, block.number);
        stock[sale.good][sale.buyer] += quantity;
    }
}
