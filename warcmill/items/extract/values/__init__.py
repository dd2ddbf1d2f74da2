"""Parses prices, dates, opening hours and availability from text. Nothing here knows of pages."""
