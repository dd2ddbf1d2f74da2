"""A page's elements and text, and what its template shows of their purpose."""
