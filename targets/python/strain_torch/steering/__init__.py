"""What steers a campaign on Inductor: the places that graphs reach, and graphs to start from."""
