"""One task's part of `generate`: which URLs are due, and which fetch list each goes in."""
