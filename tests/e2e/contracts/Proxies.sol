pragma solidity ^0.8.24;

import {ERC1967Proxy} from "@openzeppelin/contracts/proxy/ERC1967/ERC1967Proxy.sol";
import {UUPSUpgradeable} from "@openzeppelin/contracts/proxy/utils/UUPSUpgradeable.sol";
import {BeaconProxy} from "@openzeppelin/contracts/proxy/beacon/BeaconProxy.sol";
import {UpgradeableBeacon} from "@openzeppelin/contracts/proxy/beacon/UpgradeableBeacon.sol";
import {Proxy} from "@openzeppelin/contracts/proxy/Proxy.sol";

// The two versions index different parameters of one event. Either layout fits every log, with the values swapped.
contract VaultOne is UUPSUpgradeable {
    event Stashed(uint256 indexed account, uint256 amount);

    function start() external {}
    function stash(uint256 account, uint256 amount) external { emit Stashed(account, amount); }
    function _authorizeUpgrade(address) internal override {}
}

contract VaultTwo is UUPSUpgradeable {
    event Stashed(uint256 account, uint256 indexed amount);
    event Swept(address keeper, string note);

    function stash(uint256 account, uint256 amount) external { emit Stashed(account, amount); }
    function sweep() external { emit Swept(msg.sender, "done"); }
    function _authorizeUpgrade(address) internal override {}
}

/// Keeps its implementation in any slot, and changes it without a word.
contract SlotProxy is Proxy {
    bytes32 private immutable slot;

    constructor(bytes32 slot_, address target) { slot = slot_; point(target); }
    function point(address target) public { bytes32 at = slot; assembly { sstore(at, target) } }
    function _implementation() internal view override returns (address target) { bytes32 at = slot; assembly { target := sload(at) } }
}

contract SafeLike is SlotProxy {
    constructor(address target) SlotProxy(0, target) {}
    function masterCopy() external view returns (address) { return _implementation(); }
}

contract Diamond is Proxy {
    struct Cut { address facet; uint8 action; bytes4[] selectors; }
    event DiamondCut(Cut[] cuts, address init, bytes data);
    address[] private facets;

    constructor(address facet) { facets.push(facet); point(facet); }
    function facetAddresses() external view returns (address[] memory) { return facets; }
    function _implementation() internal view override returns (address) { return facets[0]; }

    function point(address facet) public {
        facets[0] = facet;
        Cut[] memory cuts = new Cut[](1);
        cuts[0].facet = facet;
        emit DiamondCut(cuts, address(0), "");
    }
}
