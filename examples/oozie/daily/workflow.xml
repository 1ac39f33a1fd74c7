<?xml version="1.0" encoding="UTF-8"?>
<!-- Logs a complete day's size. Put the job that reads ${day} in its place. -->
<workflow-app xmlns="uri:oozie:workflow:1.0" name="daily-${topic}">
  <start to="measure"/>
  <action name="measure">
    <shell xmlns="uri:oozie:shell-action:1.0">
      <resource-manager>${resourceManager}</resource-manager>
      <name-node>${nameNode}</name-node>
      <exec>hadoop</exec>
      <argument>fs</argument>
      <argument>-count</argument>
      <argument>${day}</argument>
    </shell>
    <ok to="end"/>
    <error to="failed"/>
  </action>
  <kill name="failed">
    <message>${wf:errorMessage(wf:lastErrorNode())}</message>
  </kill>
  <end name="end"/>
</workflow-app>
