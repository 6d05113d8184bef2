"""The default GSEs, which may turn, stretch and bend."""
