"""What the public classes do behind their methods: a running turn, a context from a ledger, stored traces."""
