"""What differs between the protocols that the proxy relays. One file for each."""
