package main

func agentCommands(*session) []*command { return nil }
