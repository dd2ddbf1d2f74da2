"""Reading what extract has stored: items, their changes, and the pages to teach on."""
