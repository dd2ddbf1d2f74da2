"""A page's products. What is *stated* is in markup, and what is *shown* is on the page for people."""
