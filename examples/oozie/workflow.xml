<?xml version="1.0" encoding="UTF-8"?>
<!-- One load. Its settings are in job.properties. -->
<workflow-app xmlns="uri:oozie:workflow:1.0" name="load-${topic}">
  <start to="load"/>

  <action name="load">
    <shell xmlns="uri:oozie:shell-action:1.0">
      <resource-manager>${resourceManager}</resource-manager>
      <name-node>${nameNode}</name-node>
      <exec>./kafka-hadoop-loader</exec>
      <argument>--oozie</argument>
      <argument>--brokers=${brokers}</argument>
      <argument>--topics=${topic}</argument>
      <argument>--consumer-group=${group}</argument>
      <argument>--max-duration=50m</argument>
      <argument>${target}</argument>
      <!-- Without Kerberos, the container runs as YARN's own user. -->
      <env-var>HADOOP_USER_NAME=${wf:user()}</env-var>
      <file>${app}/kafka-hadoop-loader#kafka-hadoop-loader</file>
      <capture-output/>
    </shell>
    <ok to="check"/>
    <error to="failed"/>
  </action>

  <decision name="check">
    <switch>
      <case to="rejected">${wf:actionData('load')['rejected'] gt 0}</case>
      <default to="end"/>
    </switch>
  </decision>

  <kill name="rejected">
    <message>Loaded ${wf:actionData('load')['records']} records, but rejected ${wf:actionData('load')['rejected']}: see _rejected in ${wf:actionData('load')['target']}</message>
  </kill>
  <kill name="failed">
    <message>The load failed, and nothing is lost. The launcher's stderr says why: ${wf:actionExternalId('load')}</message>
  </kill>
  <end name="end"/>
</workflow-app>
