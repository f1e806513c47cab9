"""Which patterns have the largest gradient?"""
