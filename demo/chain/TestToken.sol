// SPDX-License-Identifier: Apache-2.0
pragma solidity ^0.8.28;

import {ECDSA} from "@openzeppelin/contracts/utils/cryptography/ECDSA.sol";
import {SignatureChecker} from "@openzeppelin/contracts/utils/cryptography/SignatureChecker.sol";

/// A worthless stand-in for PYUSD with the habits that matter to a seller: a spent authorization does not
/// revert, a cancelled one looks spent, and the issuer can pause the token or freeze an address.
/// Like PYUSD, it has no `version()` and no `eip712Domain()`, and it puts a signature that is not the
/// signer's own to the signer's contract (ERC-1271), with all the gas that is left.
contract TestToken {
    struct Authorization {
        address from;
        address to;
        uint256 value;
        uint256 validAfter;
        uint256 validBefore;
        bytes32 nonce;
    }

    string public constant name = "PayPal USD";
    string public constant symbol = "PYUSD";
    uint8 public constant decimals = 6;

    bytes32 private constant DOMAIN_TYPE =
        keccak256("EIP712Domain(string name,string version,uint256 chainId,address verifyingContract)");
    bytes32 private constant TRANSFER_TYPE = keccak256(
        "TransferWithAuthorization(address from,address to,uint256 value,uint256 validAfter,uint256 validBefore,bytes32 nonce)"
    );
    bytes32 private constant CANCEL_TYPE = keccak256("CancelAuthorization(address authorizer,bytes32 nonce)");

    address private immutable issuer = msg.sender;
    bytes32 public immutable DOMAIN_SEPARATOR =
        keccak256(abi.encode(DOMAIN_TYPE, keccak256(bytes(name)), keccak256("1"), block.chainid, address(this)));

    bool public paused;
    uint256 public totalSupply;
    mapping(address => uint256) public balanceOf;
    mapping(address => bool) public isFrozen;
    mapping(address => mapping(bytes32 => bool)) public authorizationState;

    event Transfer(address indexed from, address indexed to, uint256 value);
    event AuthorizationUsed(address indexed authorizer, bytes32 indexed nonce);
    event AuthorizationCanceled(address indexed authorizer, bytes32 indexed nonce);
    event AuthorizationAlreadyUsed(address indexed authorizer, bytes32 indexed nonce);

    error AddressFrozen();
    error ArgumentLengthMismatch();
    error AuthorizationExpired();
    error AuthorizationInvalid();
    error ContractPaused();
    error InsufficientFunds();
    error InvalidSignature();
    error NotIssuer();
    error ZeroAddress();

    modifier onlyIssuer() {
        require(msg.sender == issuer, NotIssuer());
        _;
    }

    modifier running() {
        require(!paused, ContractPaused());
        _;
    }

    function mint(address[] calldata holders, uint256 value) external onlyIssuer {
        for (uint256 i; i < holders.length; i++) {
            totalSupply += value;
            balanceOf[holders[i]] += value;
            emit Transfer(address(0), holders[i], value);
        }
    }

    function setPaused(bool value) external onlyIssuer {
        paused = value;
    }

    function setFrozen(address holder, bool value) external onlyIssuer {
        isFrozen[holder] = value;
    }

    function transfer(address to, uint256 value) external running returns (bool) {
        move(msg.sender, to, value);
        return true;
    }

    function transferWithAuthorization(
        address from, address to, uint256 value, uint256 validAfter, uint256 validBefore, bytes32 nonce,
        uint8 v, bytes32 r, bytes32 s
    ) external running {
        spend(Authorization(from, to, value, validAfter, validBefore, nonce), v, r, s);
    }

    /// Spent entries are skipped; any other bad entry reverts them all.
    function transferWithAuthorizationBatch(
        address[] memory from, address[] memory to, uint256[] memory value, uint256[] memory validAfter,
        uint256[] memory validBefore, bytes32[] memory nonce, uint8[] memory v, bytes32[] memory r,
        bytes32[] memory s
    ) external running {
        uint256[8] memory lengths =
            [to.length, value.length, validAfter.length, validBefore.length, nonce.length, v.length, r.length, s.length];
        for (uint256 i; i < lengths.length; i++) require(lengths[i] == from.length, ArgumentLengthMismatch());
        for (uint256 i; i < from.length; i++) {
            spend(Authorization(from[i], to[i], value[i], validAfter[i], validBefore[i], nonce[i]), v[i], r[i], s[i]);
        }
    }

    function cancelAuthorization(address authorizer, bytes32 nonce, uint8 v, bytes32 r, bytes32 s) external running {
        require(!isFrozen[authorizer], AddressFrozen());
        if (useNonce(authorizer, nonce, abi.encode(CANCEL_TYPE, authorizer, nonce), v, r, s)) {
            emit AuthorizationCanceled(authorizer, nonce);
        }
    }

    function spend(Authorization memory signed, uint8 v, bytes32 r, bytes32 s) private {
        require(block.timestamp > signed.validAfter, AuthorizationInvalid());
        require(block.timestamp < signed.validBefore, AuthorizationExpired());
        if (useNonce(signed.from, signed.nonce, abi.encode(TRANSFER_TYPE, signed), v, r, s)) {
            emit AuthorizationUsed(signed.from, signed.nonce);
            move(signed.from, signed.to, signed.value);
        }
    }

    /// A used nonce is reported before the signature is looked at, and the call still succeeds.
    function useNonce(address signer, bytes32 nonce, bytes memory message, uint8 v, bytes32 r, bytes32 s)
        private
        returns (bool wasUnused)
    {
        if (authorizationState[signer][nonce]) {
            emit AuthorizationAlreadyUsed(signer, nonce);
            return false;
        }
        bytes32 digest = keccak256(abi.encodePacked(hex"1901", DOMAIN_SEPARATOR, keccak256(message)));
        (address recovered, ECDSA.RecoverError problem,) = ECDSA.tryRecover(digest, v, r, s);
        require(
            (problem == ECDSA.RecoverError.NoError && recovered == signer)
                || SignatureChecker.isValidERC1271SignatureNow(signer, digest, abi.encodePacked(r, s, v)),
            InvalidSignature()
        );
        authorizationState[signer][nonce] = true;
        return true;
    }

    function move(address from, address to, uint256 value) private {
        require(to != address(0), ZeroAddress());
        require(!isFrozen[from] && !isFrozen[to], AddressFrozen());
        require(balanceOf[from] >= value, InsufficientFunds());
        balanceOf[from] -= value;
        balanceOf[to] += value;
        emit Transfer(from, to, value);
    }
}
