"""Radios, through gr-uhd and gr-soapy. This is the only part of `radio` that imports GNU Radio."""
