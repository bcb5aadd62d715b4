"""The hatline command."""
