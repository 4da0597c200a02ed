import socket

from harness.server import reserve_port


def test_reserved_port_is_assigned_to_no_other_socket():
    ports = {reserve_port() for _ in range(50)}
    assert len(ports) == 50
    # Without the reservations, about 9 of these sockets would get one of the ports.
    for _ in range(5000):
        with socket.create_server(("127.0.0.1", 0)) as listener:
            assert listener.getsockname()[1] not in ports
    with socket.create_server(("127.0.0.1", ports.pop())) as listener:
        socket.create_connection(listener.getsockname()).close()
