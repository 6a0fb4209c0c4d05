"""What facts and summaries share. Both are derived from messages after those are stored."""
