"""Who is asked when, and by which task. Nothing here touches a clock, a file or the network."""
