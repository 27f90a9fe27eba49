"""Fitting one of our Fast DDS profiles to a process."""

from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

LOOPBACK = "127.0.0.1"
LOCAL_PARTICIPANTS = 32  # how many ROS itself looks for, when it is confined to one machine
SPARE_PORT_OFFSETS = range(75, 181, 2)  # within the domain's 250 ports, and past those of the first 32 participants
# A participant's number is added to the offset. A long stride keeps a node off the ports that its neighbours left.
PORT_STRIDE = 11
LEASE = 3  # seconds of silence after which peers take a process for dead; the default is 20
LEASE_RENEWAL = 1


class Profile:
    """A profile with one shared-memory transport and one participant, as those in config/ are."""

    def __init__(self, path: Path) -> None:
        self._root = ElementTree.parse(path).getroot()
        for element in self._root.iter():
            element.tag = element.tag.rpartition("}")[2]  # Fast DDS needs no XML namespace
        self._transports = _child(self._root, "transport_descriptors")
        self._rtps = _child(self._root, "participant", "rtps")

    def set_segment(self, size_bytes: int) -> None:
        """Size the shared memory that this process sends through."""
        [transport] = self._transports.findall("*[type='SHM']")
        _child(transport, "segment_size").text = str(size_bytes)
        # Fast DDS refuses a transport whose largest message would not fit.
        largest_message = _child(transport, "maxMessageSize")
        largest_message.text = str(min(int(largest_message.text or size_bytes), size_bytes))

    def hear_by_udp(self, buffer_bytes: int) -> None:
        """Have publishers send to a socket with this buffer. A profile that had no UDP gets it on loopback alone."""
        locator = _child(self._rtps, "defaultUnicastLocatorList", "locator", "udpv4")
        transport = self._transports.find("*[type='UDPv4']")
        if transport is None:
            transport = self._add_loopback_transport()
            _child(locator, "address").text = LOOPBACK
        _child(transport, "receiveBufferSize").text = str(buffer_bytes)

    def shorten_lease(self) -> None:
        """Until a killed node's lease ends, its peers go on writing to it, and stall for seconds at a time."""
        discovery = _child(self._rtps, "builtin", "discovery_config")
        _child(discovery, "leaseDuration", "sec").text = str(LEASE)
        _child(discovery, "leaseAnnouncement", "sec").text = str(LEASE_RENEWAL)

    def move_port(self, restarts: int) -> None:
        """A killed node leaves its shared-memory port behind, and peers may go on writing to that dead one."""
        offset = SPARE_PORT_OFFSETS[restarts * PORT_STRIDE % len(SPARE_PORT_OFFSETS)]
        _child(self._rtps, "port", "offsetd3").text = str(offset)

    def to_xml(self) -> bytes:
        return ElementTree.tostring(self._root)

    def _add_loopback_transport(self) -> Element:
        transport = SubElement(self._transports, "transport_descriptor")
        _child(transport, "transport_id").text = "udp"
        _child(transport, "type").text = "UDPv4"
        _child(transport, "maxInitialPeersRange").text = str(LOCAL_PARTICIPANTS)
        _child(transport, "interfaceWhiteList", "address").text = LOOPBACK
        SubElement(_child(self._rtps, "userTransports"), "transport_id").text = "udp"
        return transport


def _child(parent: Element, *tags: str) -> Element:
    """The element at this path, made if it is missing."""
    for tag in tags:
        found = parent.find(tag)
        parent = SubElement(parent, tag) if found is None else found
    return parent
