"""Code written for speed. It checks nothing and decides nothing; `reference` holds its twins."""
