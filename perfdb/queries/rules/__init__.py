"""What the user has said about series, which compare, check and changes all obey: tolerances, acceptances, breaks."""
