import java.io.*;
import java.nio.charset.StandardCharsets;
import java.util.*;
import org.apache.kafka.common.utils.internals.Exit;

/**
 * Runs Kafka's tools one after another in one JVM. Each line of input has a class and its arguments, and each line of
 * output has the exit status, standard output and standard error. All but the status are in base64, with commas between.
 */
public class ToolRunner {
    private static ByteArrayOutputStream out, err;
    private static String result;

    public static void main(String[] ignored) throws IOException {
        PrintStream results = System.out;
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        Exit.setExitProcedure((status, message) -> {
            finish(status);
            throw new Error("exit");
        });
        for (String line; (line = input.readLine()) != null; ) {
            String[] words = Arrays.stream(line.split(",", -1))
                .map(word -> new String(Base64.getDecoder().decode(word), StandardCharsets.UTF_8))
                .toArray(String[]::new);
            result = null;
            System.setOut(new PrintStream(out = new ByteArrayOutputStream(), true, StandardCharsets.UTF_8));
            System.setErr(new PrintStream(err = new ByteArrayOutputStream(), true, StandardCharsets.UTF_8));
            try {
                Object args = Arrays.copyOfRange(words, 1, words.length);
                Class.forName(words[0]).getMethod("main", String[].class).invoke(null, args);
                finish(0);
            } catch (ReflectiveOperationException e) {
                e.printStackTrace();
                finish(1);
            }
            results.println(result);
        }
        Runtime.getRuntime().halt(0);
    }

    /** Only the first call counts: a tool may catch the error that stands for its exit, and go on. */
    private static void finish(int status) {
        Base64.Encoder base64 = Base64.getEncoder();
        if (result == null)
            result = status + "," + base64.encodeToString(out.toByteArray()) + "," + base64.encodeToString(err.toByteArray());
    }
}
