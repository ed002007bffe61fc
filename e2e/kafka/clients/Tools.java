import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.io.PrintStream;
import java.lang.reflect.InvocationTargetException;
import java.util.Arrays;
import org.apache.kafka.common.utils.internals.Exit;

/** Runs Kafka's command line tools one after another in one JVM. A line in is a main class and its arguments. */
public class Tools {
  static class Exited extends Error {}

  static final PrintStream OUT = System.out;
  static final PrintStream DISCARDED = new PrintStream(OutputStream.nullOutputStream());
  static Integer status;

  public static void main(String[] args) throws Exception {
    Exit.setExitProcedure((code, message) -> {
      if (status == null) status = code;
      // A tool may report the Exited that ends it.
      System.setOut(DISCARDED);
      System.setErr(DISCARDED);
      throw new Exited();
    });
    BufferedReader lines = new BufferedReader(new InputStreamReader(System.in));
    for (String line; (line = lines.readLine()) != null; ) {
      String[] words = line.split("\t");
      status = null;
      System.setOut(OUT);
      System.setErr(OUT);
      try {
        Class.forName(words[0]).getMethod("main", String[].class)
            .invoke(null, (Object) Arrays.copyOfRange(words, 1, words.length));
      } catch (InvocationTargetException error) {
        if (!(error.getCause() instanceof Exited)) {
          OUT.println(error.getCause());
          status = 1;
        }
      }
      OUT.println("\nexit " + (status == null ? 0 : status));
    }
  }
}
