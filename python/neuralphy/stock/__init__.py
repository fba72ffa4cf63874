"""Adapters to GNU Radio's own classes. Numeric code imports them on use, never at start-up."""
