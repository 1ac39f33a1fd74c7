import java.io.File;
import java.io.PrintStream;
import java.io.StringReader;
import java.net.URL;
import java.util.ArrayList;
import java.util.List;
import java.util.Properties;
import java.util.zip.ZipFile;
import javax.xml.XMLConstants;
import javax.xml.transform.Source;
import javax.xml.transform.stream.StreamSource;
import javax.xml.validation.Schema;
import javax.xml.validation.SchemaFactory;
import org.apache.oozie.action.hadoop.LocalFsOperations;
import org.apache.oozie.action.hadoop.ShellMain;
import org.xml.sax.SAXException;

/** The two parts of Oozie that run without its server. */
public class OozieTool {
  /** The default of oozie.action.max.output.data. */
  private static final int MAX_OUTPUT = 2048;

  /** Takes "validate FILE..." or "shell ACTION CAPTURED". */
  public static void main(String[] args) throws Exception {
    List<String> rest = List.of(args).subList(1, args.length);
    if (args[0].equals("validate")) {
      validate(rest);
    } else {
      shell(rest.get(0), rest.get(1));
    }
  }

  /** Prints a line for each file: what is wrong with it, or nothing. */
  private static void validate(List<String> files) throws Exception {
    URL one = OozieTool.class.getResource("/oozie-workflow-1.0.xsd");
    String jar = one.getPath().substring("file:".length(), one.getPath().indexOf('!'));
    List<Source> sources = new ArrayList<>();
    try (ZipFile zip = new ZipFile(jar)) {
      // The common schema has no namespace of its own: the others include it.
      zip.stream()
          .map(e -> e.getName())
          .filter(name -> name.endsWith(".xsd") && !name.startsWith("oozie-common"))
          .map(name -> OozieTool.class.getResource("/" + name).toString())
          .forEach(url -> sources.add(new StreamSource(url)));
    }
    SchemaFactory factory = SchemaFactory.newInstance(XMLConstants.W3C_XML_SCHEMA_NS_URI);
    Schema schema = factory.newSchema(sources.toArray(new Source[0]));
    for (String file : files) {
      try {
        schema.newValidator().validate(new StreamSource(new File(file)));
        System.out.println();
      } catch (SAXException e) {
        System.out.println(e.getMessage());
      }
    }
  }

  /** Runs an action, and prints what its launcher would hand to the server. */
  private static void shell(String action, String captured) throws Exception {
    System.setProperty("oozie.action.conf.xml", action);
    System.setProperty("oozie.action.output.properties", captured);
    final PrintStream out = System.out;
    System.setOut(System.err);
    ShellMain.main(new String[0]);
    Properties data = new Properties();
    File file = new File(captured);
    String text = new LocalFsOperations().getLocalFileContentAsString(file, "Output", MAX_OUTPUT);
    data.load(new StringReader(text));
    data.store(out, null);
  }
}
