package main

func etlCommands(*session) []*command { return nil }
