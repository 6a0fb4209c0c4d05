"""Rules that read facts and requests from what a user wrote. They prefer a miss to a mistake."""
