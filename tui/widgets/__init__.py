"""What views are made of. Data reaches the screen only as segments or `Text`, so it is never read as markup."""
