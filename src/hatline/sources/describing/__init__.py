"""Every rule by which a table is inferred from text or a sheet. Nothing here reads a file.

records    the grammar of delimited text
shapes     what a cell looks like; dates has the spellings of dates
separator  what separates the cells
layout     the header and the names; span has the option range
ending     where the table ends: footnotes and second tables
summaries  rows that sum up the others
kinds      how each column is to be read

Where the evidence allows two readings, a rule refuses and names the option that settles it.
"""
