"""Checking a pool's labels against its audio."""
