def records(table):
    return list(zip(*table.columns, strict=True))
