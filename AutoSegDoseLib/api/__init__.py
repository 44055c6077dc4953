"""The functions at the top of `AutoSegDoseLib`: arguments in, typed results out."""
