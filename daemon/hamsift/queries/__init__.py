"""All that the pages, the API, the commands and the metrics read. Nothing here writes."""
