package main

func pipelineCommands(*session) []*command { return nil }
