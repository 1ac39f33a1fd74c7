package main

func yarnCommands(*session) []*command { return nil }
