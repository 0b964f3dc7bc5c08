import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.api.EnvironmentSettings;
import org.apache.flink.table.api.TableEnvironment;

import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.Map;

/**
 * Asks Flink's planner for `flink_plans.py`. The arguments are settings, as KEY=VALUE.
 *
 * Reads statements that end in NUL, and answers each in the same way: "+" and the result, or "-" and the error.
 */
public class ExplainFlink
{
    public static void main(String[] args) throws Exception
    {
        Map<String, String> settings = new HashMap<>(Map.of("parallelism.default", "1"));
        for (String arg : args) {
            String[] setting = arg.split("=", 2);
            settings.put(setting[0], setting[1]);
        }
        TableEnvironment flink = TableEnvironment.create(
                EnvironmentSettings.newInstance().withConfiguration(Configuration.fromMap(settings)).build());
        for (String sql : new String(System.in.readAllBytes(), StandardCharsets.UTF_8).split("\0")) {
            System.out.write((answer(flink, sql) + "\0").getBytes(StandardCharsets.UTF_8));
        }
        System.out.flush();
    }

    private static String answer(TableEnvironment flink, String sql)
    {
        try {
            return "+" + flink.executeSql(sql).collect().next().getField(0);
        }
        catch (RuntimeException | AssertionError error) {
            Throwable cause = error;
            while (cause.getCause() != null) {
                cause = cause.getCause();
            }
            return "-" + cause;
        }
    }
}
