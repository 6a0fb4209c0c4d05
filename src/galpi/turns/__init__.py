"""What a conversation's methods do: running a turn, building its context, editing and reading history."""
