"""HTK's tools, with HTK's flags. The tool HName is the module hname, which has a `TOOL` and a `run(call)`."""
