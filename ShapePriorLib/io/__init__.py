"""Files in and out. LPS and k-j-i order stop here."""
