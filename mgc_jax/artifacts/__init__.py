"""The one owner of stored layouts: model directories, workdirs, corpora and migrations."""
