"""What a page states for machines: JSON-LD, Microdata, RDFa, microformats and Open Graph."""
