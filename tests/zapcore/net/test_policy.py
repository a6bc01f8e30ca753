"""The policy is a pure function: none of these addresses is ever dialled."""

import pytest

from zapcore.net.policy import Policy

NOT_PUBLIC = """
    0.0.0.0 0.1.2.3 10.0.0.1 100.64.0.1 127.0.0.1 169.254.169.254 168.63.129.16 172.16.0.1
    192.0.0.192 192.168.1.1 198.18.0.1 224.0.0.1 240.0.0.1 255.255.255.255
    :: ::1 fc00::1 fe80::1%eth0 fec0::1 ff0e::1 2001:db8::1 2001::1 ::7f00:1 64:ff9b:1::1
    ::ffff:127.0.0.1 ::ffff:100.64.0.1 ::ffff:0:a00:1 64:ff9b::a00:1 2002:a00:1::
"""


@pytest.mark.parametrize("address", NOT_PUBLIC.split())
def test_an_address_that_is_not_public_is_refused_naming_the_setting(address):
    assert "ZAPCORE_EGRESS_ALLOW" in Policy().objection("app.example", 443, address)


@pytest.mark.parametrize(
    "address", ["8.8.8.8", "2606:4700::1", "::ffff:8.8.8.8", "64:ff9b::808:808"]
)
def test_a_public_address_is_accepted(address):
    assert Policy().objection("app.example", 443, address) is None


@pytest.mark.parametrize(
    ("allow", "host", "port", "address", "accepted"),
    [
        ("10.0.0.0/8", "a.example", 80, "10.1.2.3", True),
        ("10.0.0.0/8", "a.example", 80, "::ffff:10.1.2.3", True),
        ("10.0.0.0/8", "a.example", 80, "192.168.0.1", False),
        (" ::1 , Git.Example:3000,", "git.example.", 3000, "10.0.0.1", True),
        ("git.example:3000", "git.example", 22, "10.0.0.1", False),
        ("git.example:3000", "agit.example", 3000, "10.0.0.1", False),
        ("git.example", "git.example", 22, "10.0.0.1", True),
        ("10.0.0.1:80", "a.example", 80, "10.0.0.1", True),
        ("10.0.0.1:80", "a.example", 81, "10.0.0.1", False),
        ("[::1]:80", "::1", 80, "::1", True),
        ("*.corp.example", "a.corp.example", 80, "10.0.0.1", True),
        ("*.corp.example", "acorp.example", 80, "10.0.0.1", False),
    ],
)
def test_the_operator_allows_networks_and_hosts(allow, host, port, address, accepted):
    assert (Policy(allow).objection(host, port, address) is None) is accepted


@pytest.mark.parametrize("block", ["a.example", "*.example", "10.0.0.0/24", "a.example:80"])
def test_a_block_wins_over_an_allowance(block):
    objection = Policy("10.0.0.0/8", block).objection("A.example.", 80, "10.0.0.1")
    assert "ZAPCORE_EGRESS_BLOCK" in objection


def test_a_blocked_name_is_refused_before_it_is_resolved():
    assert Policy(block="bücher.example").objection("xn--bcher-kva.example", 443)


@pytest.mark.parametrize("entry", ["10.0.0.0/33", "http://a.example", "a.example:port", "*"])
def test_a_malformed_entry_names_its_setting(entry):
    with pytest.raises(ValueError, match="ZAPCORE_EGRESS_BLOCK"):
        Policy(block=entry)
