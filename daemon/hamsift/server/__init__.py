"""The running daemon: its sockets, workers and signals."""
