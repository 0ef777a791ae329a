"""Operations on the log: reading, writing, listing, following, forking and erasing."""
