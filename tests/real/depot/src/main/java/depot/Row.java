package depot;

import java.io.Serializable;

/** A row of a table of jobs, shaped as RuoYi's is. */
public class Row implements Serializable {
    private static final long serialVersionUID = 1;

    private final Long jobId;
    private final String invokeTarget;

    Row(Long jobId, String invokeTarget) {
        this.jobId = jobId;
        this.invokeTarget = invokeTarget;
    }

    public Long getJobId() {
        return jobId;
    }

    public String getInvokeTarget() {
        return invokeTarget;
    }
}
