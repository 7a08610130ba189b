"""Observes handshakes in packet captures, through tshark."""
