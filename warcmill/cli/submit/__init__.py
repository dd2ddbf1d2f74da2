"""How scripts/crawl.sh submits a stage, so that it behaves the same in both deploy modes.

In cluster mode spark-submit only starts the driver on another machine. It passes on neither files, signals, output nor
the exit status, so the stage goes there in a bundle, and the rest goes through the crawl's store.
"""
